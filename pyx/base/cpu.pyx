"""What this CPU is, and which instruction sets it can run. Built without any ISA flags."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define CPU_HAS(name) __builtin_cpu_supports(name)
    #define CPU_IS(name) __builtin_cpu_is(name)
    #else
    #define CPU_HAS(name) 0
    #define CPU_IS(name) 0
    #endif
    /* Every CPU with AVX2 and FMA has F16C, which not every compiler can ask about. */
    #define HAS_AVX2 (CPU_HAS("avx2") && CPU_HAS("fma"))
    #define HAS_AVX512 (HAS_AVX2 && CPU_HAS("avx512f") && CPU_HAS("avx512bw") \\
                        && CPU_HAS("avx512dq") && CPU_HAS("avx512vl"))
    """
    const bint HAS_AVX2
    const bint HAS_AVX512
    const bint IS_AMD 'CPU_IS("amd")'

# The traffic from which a pass gains by prefetching: one of several stages, and one that never
# stops reading. AMD's third-level cache keeps up without, and prefetching from it costs 8%.
WORTH_PREFETCHING = (16 << 20, 24 << 20) if IS_AMD else (4 << 20, 4 << 20)


def available_isas():
    """The instruction sets that we have kernels for and the CPU supports, best last."""
    supported = {"baseline": True, "avx2": HAS_AVX2, "avx512": HAS_AVX512}
    return [name for name in supported if supported[name]]
