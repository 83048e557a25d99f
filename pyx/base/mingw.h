/* Mends MinGW's C library. On Windows every module starts with this. */
#include <fenv.h>
#include <math.h>

/* MinGW's pair loses MXCSR, which holds the rounding and the flushing to zero. The x87's control
   word holds its precision, which differs between Python's threads and MinGW's. */
typedef struct { unsigned sse; unsigned short x87; } float_controls;
static inline int get_controls(float_controls *mode) {
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(mode->sse), "=m"(mode->x87));
    return 0;
}
static inline int set_controls(const float_controls *mode) {
    __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(mode->sse), "m"(mode->x87) : "memory");
    return 0;
}
#define fenv_t float_controls
#define fegetenv get_controls
#define fesetenv set_controls

/* MinGW's own lose digits, or all of them. ucrt.def takes these from Python's C runtime. */
double ucrt_sin(double), ucrt_cos(double), ucrt_tan(double), ucrt_asin(double), ucrt_acos(double);
double ucrt_exp2(double), ucrt_pow(double, double), ucrt_fma(double, double, double);
float ucrt_fmaf(float, float, float);
double ucrt_atan(double), ucrt_sinh(double), ucrt_cosh(double), ucrt_tanh(double), ucrt_exp(double);
double ucrt_log(double), ucrt_log2(double), ucrt_log10(double), ucrt_hypot(double, double);
float ucrt_powf(float, float);
#define LIBM(name) ucrt_##name
#define sin(x) ucrt_sin(x)
#define cos(x) ucrt_cos(x)
#define tan(x) ucrt_tan(x)
#define exp2(x) ucrt_exp2(x)
#define pow(x, y) ucrt_pow(x, y)
#define sinl(x) ucrt_sin(x)
#define cosl(x) ucrt_cos(x)
#define tanl(x) ucrt_tan(x)
#define asinl(x) ucrt_asin(x)
#define acosl(x) ucrt_acos(x)
#ifndef __FMA__
#define fma(x, y, z) ucrt_fma(x, y, z)
#define fmaf(x, y, z) ucrt_fmaf(x, y, z)
#endif

/* Windows has the x87 round to 53 bits, where these count on all 64. */
static inline long double with_64_bits(long double (*function)(long double), long double x) {
    long double (*volatile opaque)(long double) = function;  /* so that the call stays in place */
    unsigned short before, during;
    __asm__ volatile("fnstcw %0" : "=m"(before));
    during = before | 0x300;
    __asm__ volatile("fldcw %0" : : "m"(during) : "memory");
    x = opaque(x);
    __asm__ volatile("fldcw %0" : : "m"(before) : "memory");
    return x;
}
/* Both libraries' acosh and exp exceed our bounds. */
static inline long double acosh_by_log1p(long double x) {
    return x < 1 ? NAN : log1pl((x - 1) + sqrtl((x - 1) * (x + 1)));
}
#define acoshl(x) with_64_bits(acosh_by_log1p, x)
#define exp(x) ((double)with_64_bits(expl, x))
#define asinhl(x) with_64_bits(asinhl, x)
#define atanhl(x) with_64_bits(atanhl, x)
#define sinhl(x) with_64_bits(sinhl, x)
#define coshl(x) with_64_bits(coshl, x)
#define tanhl(x) with_64_bits(tanhl, x)
#define erfl(x) with_64_bits(erfl, x)
#define erfcl(x) with_64_bits(erfcl, x)
#define expl(x) with_64_bits(expl, x)
#define expm1l(x) with_64_bits(expm1l, x)
#define log1pl(x) with_64_bits(log1pl, x)
#define cbrtl(x) with_64_bits(cbrtl, x)
