"""The C library's functions that Python and NumPy call too, for code that must have their bits."""

cdef extern from * nogil:
    """
    #include <math.h>
    #ifndef LIBM  /* mingw.h names the ones that Windows has */
    #define LIBM(name) name
    #endif
    """
    double acos "LIBM(acos)"(double x) noexcept
    double asin "LIBM(asin)"(double x) noexcept
    double atan "LIBM(atan)"(double x) noexcept
    double cos "LIBM(cos)"(double x) noexcept
    double cosh "LIBM(cosh)"(double x) noexcept
    double exp "LIBM(exp)"(double x) noexcept
    double hypot "LIBM(hypot)"(double x, double y) noexcept
    double log "LIBM(log)"(double x) noexcept
    double log10 "LIBM(log10)"(double x) noexcept
    double log2 "LIBM(log2)"(double x) noexcept
    double pow "LIBM(pow)"(double x, double y) noexcept
    float powf "LIBM(powf)"(float x, float y) noexcept
    double sin "LIBM(sin)"(double x) noexcept
    double sinh "LIBM(sinh)"(double x) noexcept
    double tan "LIBM(tan)"(double x) noexcept
    double tanh "LIBM(tanh)"(double x) noexcept
