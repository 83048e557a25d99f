def call(tracer, function, args, kwargs):
    return NotImplemented


def attribute(tracer, value, name):
    return NotImplemented


def has_method(value, name):
    return False
