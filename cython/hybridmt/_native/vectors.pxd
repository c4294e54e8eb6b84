# SIMD vectors of floats, and the bit manipulations that the inference kernels share.

from libc.stdint cimport int32_t

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define MULTIVERSIONED \\
        __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
    #else
    #define MULTIVERSIONED
    #endif
    typedef float float8 __attribute__((vector_size(32), aligned(4), may_alias));
    typedef int integer8 __attribute__((vector_size(32), aligned(4), may_alias));
    #ifdef __clang__
    #define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
    #else
    #define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, integer8{__VA_ARGS__})
    #endif
    #define ADD_NEIGHBORS(a, b) \\
        (SHUFFLE(a, b, 0, 2, 8, 10, 4, 6, 12, 14) + SHUFFLE(a, b, 1, 3, 9, 11, 5, 7, 13, 15))
    #define ADD_HALVES(a, b) \\
        (SHUFFLE(a, b, 0, 1, 2, 3, 8, 9, 10, 11) + SHUFFLE(a, b, 4, 5, 6, 7, 12, 13, 14, 15))
    #define SWAP_HALVES(a) SHUFFLE(a, a, 4, 5, 6, 7, 0, 1, 2, 3)
    #define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
    #define GET_ELEMENT(vector, index) (vector)[index]
    #define LOAD_INTEGERS(address) __builtin_convertvector(*(const integer8*)(address), float8)
    """
    # A function with this return type is compiled for several instruction sets. The dynamic loader
    # selects the best version that the CPU supports.
    ctypedef void multiversioned_void "MULTIVERSIONED void"
    # Eight floats, with elementwise arithmetic.
    ctypedef float float8
    const float8 ZERO_VECTOR "float8{}"
    # In each half: the two sums of adjacent elements of `a`, then those of `b`.
    float8 add_neighbors "ADD_NEIGHBORS"(float8 a, float8 b) nogil
    # The sum of the two halves of `a`, then that of `b`.
    float8 add_halves "ADD_HALVES"(float8 a, float8 b) nogil
    float8 swap_halves "SWAP_HALVES"(float8 vector) nogil
    float8 maximum "MAXIMUM"(float8 a, float8 b) nogil
    float get_element "GET_ELEMENT"(float8 vector, int index) nogil
    # The eight integers at `address`, converted to floats.
    float8 load_integers "LOAD_INTEGERS"(const int32_t* address) nogil
    # 1.5 * 2**23. After adding it to a float, the low mantissa bits hold the nearest integer.
    const float ROUNDING_BIAS "12582912.0f"
    const float LOG2_E "1.442695041f"
    const float LN_2 "0.6931471806f"

cdef enum:
    SIMD_WIDTH = 8

# IEEE 754 single-precision bit patterns. Non-negative floats have the same order as their bits.
cdef enum:
    MAGNITUDE_MASK = 0x7fffffff
    MANTISSA_BITS = 23
    EXPONENT_BIAS = 127
    ROUNDING_BIAS_BITS = 0x4b400000
    MAX_EXP_MAGNITUDE_BITS = 0x42700000  # 60.0

cdef union FloatBits:
    float value
    int32_t bits


cdef inline float sum_elements(const float8* vector) noexcept nogil:
    """Return the horizontal sum of `vector`, in a fixed order of additions."""
    cdef float8 sums = add_halves(vector[0], vector[0])
    sums = add_neighbors(sums, sums)
    return get_element(sums, 0) + get_element(sums, 1)


cdef inline float approximate_exp(float x) noexcept nogil:
    """Return exp(max(x, -60)) to about six digits, for `x` <= 0. Unlike expf, it vectorizes.

    With x = n ln 2 + r for an integer n, the result is 2**n times a Taylor polynomial in r.
    """
    cdef FloatBits magnitude, biased_n, power_of_two
    magnitude.value = x
    magnitude.bits = min(magnitude.bits & MAGNITUDE_MASK, <int32_t>MAX_EXP_MAGNITUDE_BITS)
    biased_n.value = ROUNDING_BIAS - magnitude.value * LOG2_E
    cdef float r = (ROUNDING_BIAS - biased_n.value) * LN_2 - magnitude.value
    power_of_two.bits = (biased_n.bits - ROUNDING_BIAS_BITS + EXPONENT_BIAS) << MANTISSA_BITS
    return power_of_two.value * (<float>1 + r * (<float>1 + r * (<float>0.5 + r * (
        <float>(1.0 / 6) + r * (<float>(1.0 / 24) + r * <float>(1.0 / 120))
    ))))
