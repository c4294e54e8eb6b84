"""An 8-bit matrix product, whose result for one row depends on no other row.

x86 multiplies unsigned by signed bytes, and AVX2 adds each pair of products with 16-bit saturation.
Inputs are therefore shifted to 1..255 there, and weights are limited to -63..63, so that no pair
saturates. With inputs of 7 bits, two such sums can be added before they are widened, which saves a
quarter of the multiplications. All instruction sets compute the same integer sums.
"""

import numpy as np

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t
from libcpp.vector cimport vector

from hybridmt._native.vectors cimport (
    MAGNITUDE_MASK,
    ROUNDING_BIAS,
    SIMD_WIDTH,
    FloatBits,
    float8,
    load_integers,
)

cdef extern from *:
    """
    #define DEFINE_LANES(Name, TARGET, BYTES, ADD_PRODUCTS) struct Name { \\
        typedef int Vector __attribute__((vector_size(BYTES), aligned(1), may_alias)); \\
        Vector sums; \\
        TARGET void add_products(const int* input_lanes, const Name* weight_lanes) { \\
            Vector a = Vector{} + input_lanes[0], v = weight_lanes[0].sums; \\
            Vector b = Vector{} + input_lanes[1], w = weight_lanes[1].sums; \\
            ADD_PRODUCTS; \\
        } \\
    };
    #define ADD_EACH_BYTE for (int s = 0; s < 32; s += 8) \\
        sums += (a << s >> 24) * (v << s >> 24) + (b << s >> 24) * (w << s >> 24)
    #if defined(__x86_64__)
    #include <immintrin.h>
    #define NARROW_TARGET __attribute__((target("avx2,fma")))
    #define WIDE_TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni,fma")))
    #define HAS_NARROW (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #define HAS_WIDE (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vl"))
    #define HAS_UNSIGNED_INPUTS 1
    #define PAIRS(a, v) _mm256_maddubs_epi16((__m256i)a, (__m256i)v)
    #define WIDEN(pairs) (Vector)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))
    #define VNNI(sums, a, v) (Vector)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)a, (__m512i)v)
    DEFINE_LANES(NarrowLanes, NARROW_TARGET, 32, sums += WIDEN(PAIRS(a, v)) + WIDEN(PAIRS(b, w)))
    DEFINE_LANES(CoarseLanes, NARROW_TARGET, 32,
        sums += WIDEN(_mm256_add_epi16(PAIRS(a, v), PAIRS(b, w))))
    DEFINE_LANES(WideLanes, WIDE_TARGET, 64, sums = VNNI(VNNI(sums, a, v), b, w))
    #else
    #define WIDE_TARGET
    #define HAS_WIDE 0
    #define HAS_UNSIGNED_INPUTS 0
    DEFINE_LANES(WideLanes, , 16, ADD_EACH_BYTE)
    #if defined(__aarch64__) && (defined(__ARM_FEATURE_DOTPROD) || defined(__linux__))
    #include <arm_neon.h>
    #ifdef __ARM_FEATURE_DOTPROD
    #define NARROW_TARGET
    #define HAS_NARROW 1
    #else
    #include <sys/auxv.h>
    #define NARROW_TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
    #define HAS_NARROW ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
    #endif
    #define DOT(sums, a, v) (Vector)vdotq_s32((int32x4_t)sums, (int8x16_t)a, (int8x16_t)v)
    DEFINE_LANES(NarrowLanes, NARROW_TARGET, 16, sums = DOT(DOT(sums, a, v), b, w))
    #else
    #define NARROW_TARGET
    #define HAS_NARROW 0
    DEFINE_LANES(NarrowLanes, , 16, ADD_EACH_BYTE)
    #endif
    struct CoarseLanes : NarrowLanes {};
    #endif
    DEFINE_LANES(PortableLanes, , 16, ADD_EACH_BYTE)
    """
    # A SIMD register of 32-bit lanes. `add_products` adds to each lane the dot product of the eight
    # bytes at `inputs` and that lane's four bytes in each of the two registers at `weights`.
    cppclass PortableLanes:
        void add_products(const int32_t* inputs, const PortableLanes* weights) nogil
    cppclass NarrowLanes:  # AVX2, or the dot product instructions of ARM
        void add_products(const int32_t* inputs, const NarrowLanes* weights) nogil
    cppclass CoarseLanes:  # the same, but faster with AVX2, for inputs of 7 bits
        void add_products(const int32_t* inputs, const CoarseLanes* weights) nogil
    cppclass WideLanes:  # AVX-512 VNNI
        void add_products(const int32_t* inputs, const WideLanes* weights) nogil
    # A function with such a return type is compiled, with its callees, for that instruction set.
    ctypedef void narrow_void "NARROW_TARGET __attribute__((flatten, noinline)) void"
    ctypedef void wide_void "WIDE_TARGET __attribute__((flatten, noinline)) void"
    const bint HAS_NARROW
    const bint HAS_WIDE
    const bint HAS_UNSIGNED_INPUTS

ctypedef fused Lanes:
    PortableLanes
    NarrowLanes
    CoarseLanes
    WideLanes

cdef enum InstructionSet:
    PORTABLE
    NARROW
    WIDE

cdef enum:
    BLOCK_ROWS = 4
    BLOCK_REGISTERS = 2  # the columns of a block fill this many registers
    LANE_BYTES = 4
    STEP_LANES = 2  # `add_products` reads this many lanes of an input row
    STEP_BYTES = 8
    MAX_INPUT = 127
    MAX_COARSE_INPUT = 63
    MAX_WEIGHT = 63
    PANEL_ROWS = 64  # this many input rows stay in the cache while all weights pass by
    MIN_ROW_MAGNITUDE_BITS = 0x0d000000  # 2**-101, which prevents division by zero

cdef struct Product:
    # The operands of one call of `PackedMatrix.multiply`.
    const float* inputs
    Py_ssize_t row_count
    Py_ssize_t input_count
    const int8_t* blocks
    Py_ssize_t padded_output_count
    const int32_t* initial_sums
    const float* scales
    const float* bias
    int max_input
    int input_shift
    uint8_t* panel  # a buffer for PANEL_ROWS quantized rows
    float* outputs


def count_instruction_sets():
    """Return how many instruction sets this CPU can use: 1 if it has only the slow portable one."""
    return 1 + (WIDE if HAS_WIDE else NARROW if HAS_NARROW else PORTABLE)


@cython.final
cdef class PackedMatrix:
    """A weight matrix (outputs, inputs), quantized with one scale for each output."""

    cdef const int8_t[::1] blocks  # (column block, step, register, input lane, column, byte)
    cdef const int32_t[::1] initial_sums  # they cancel the shift of the inputs
    cdef const float[::1] scales, bias
    cdef Py_ssize_t output_count, input_count
    cdef int instruction_set, max_input, input_shift

    def __init__(self, weights, bias=None, is_coarse=False, instruction_set=None):
        """Quantize the float32 `weights`, whose number of inputs must be a multiple of 8.

        `bias` is added to each product. If `is_coarse`, inputs get 7 bits and not 8.
        `instruction_set` is below `count_instruction_sets()`, and by default the fastest.
        """
        self.output_count, self.input_count = weights.shape
        if not self.output_count or not self.input_count or self.input_count % STEP_BYTES:
            raise ValueError(
                f"weights has shape {weights.shape}; expected a positive multiple of 8 inputs"
            )
        set_count = count_instruction_sets()
        self.instruction_set = set_count - 1 if instruction_set is None else instruction_set
        if not 0 <= self.instruction_set < set_count:
            raise ValueError(f"instruction_set={instruction_set} is not supported by this CPU")
        self.max_input = MAX_COARSE_INPUT if is_coarse else MAX_INPUT
        is_shifted = HAS_UNSIGNED_INPUTS and self.instruction_set != PORTABLE
        self.input_shift = self.max_input + 1 if is_shifted else 0
        register_sizes = sizeof(PortableLanes), sizeof(NarrowLanes), sizeof(WideLanes)
        block_columns = BLOCK_REGISTERS * register_sizes[self.instruction_set] // LANE_BYTES
        block_count = (self.output_count + block_columns - 1) // block_columns
        padded = np.zeros((block_count * block_columns, self.input_count), np.float32)
        padded[:self.output_count] = weights
        scales = np.maximum(padded.max(1), -padded.min(1)) / np.float32(MAX_WEIGHT)
        padded /= np.maximum(scales, np.finfo(np.float32).tiny)[:, None]
        quantized = np.rint(padded, out=padded).astype(np.int8)
        lanes = quantized.view(np.int32).reshape(
            block_count, BLOCK_REGISTERS, block_columns // BLOCK_REGISTERS, -1, STEP_LANES
        )
        self.blocks = np.ascontiguousarray(lanes.transpose(0, 3, 1, 4, 2)).ravel().view(np.int8)
        self.initial_sums = -self.input_shift * quantized.sum(1, dtype=np.int32)
        self.scales = scales
        padded_bias = np.zeros_like(scales)
        if bias is not None:
            padded_bias[:self.output_count] = bias
        self.bias = padded_bias

    def multiply(self, inputs):
        """Return the product of the float32 `inputs` (..., inputs) and the transposed matrix.

        Each row of `inputs` is quantized with its own scale.
        """
        shape = inputs.shape
        if shape[len(shape) - 1] != self.input_count:
            raise ValueError(f"inputs has shape {shape}; expected {self.input_count} columns")
        cdef const float[::1] input_values = inputs.ravel()
        cdef Product product
        product.row_count = input_values.shape[0] // self.input_count
        product.padded_output_count = self.scales.shape[0]
        output_array = np.empty(product.row_count * product.padded_output_count, np.float32)
        cdef float[::1] outputs = output_array
        cdef vector[uint8_t] panel
        if product.row_count:
            panel.resize(min(product.row_count + BLOCK_ROWS, PANEL_ROWS) * self.input_count)
            product.inputs = &input_values[0]
            product.input_count = self.input_count
            product.blocks = &self.blocks[0]
            product.initial_sums = &self.initial_sums[0]
            product.scales = &self.scales[0]
            product.bias = &self.bias[0]
            product.max_input = self.max_input
            product.input_shift = self.input_shift
            product.panel = panel.data()
            product.outputs = &outputs[0]
            with nogil:
                if self.instruction_set == WIDE:
                    multiply_wide(product)
                elif self.instruction_set == NARROW:
                    multiply_narrow(product)
                else:
                    multiply_panels(product, <const PortableLanes*>product.blocks)
        output_array = output_array.reshape(*shape[:len(shape) - 1], product.padded_output_count)
        if product.padded_output_count == self.output_count:
            return output_array
        return output_array[..., :self.output_count]


cdef narrow_void multiply_narrow(Product product) noexcept nogil:
    if product.max_input == MAX_COARSE_INPUT:
        multiply_panels(product, <const CoarseLanes*>product.blocks)
    else:
        multiply_panels(product, <const NarrowLanes*>product.blocks)


cdef wide_void multiply_wide(Product product) noexcept nogil:
    multiply_panels(product, <const WideLanes*>product.blocks)


cdef inline void multiply_panels(Product product, const Lanes* blocks) noexcept nogil:
    """Compute `product`, whose weights are `blocks`, for `PANEL_ROWS` rows at a time."""
    cdef float row_scales[PANEL_ROWS]
    cdef Py_ssize_t block_columns = BLOCK_REGISTERS * sizeof(Lanes) // LANE_BYTES
    cdef Py_ssize_t width = product.input_count, output_width = product.padded_output_count
    cdef Py_ssize_t first_row = 0, row_count, row, block
    while first_row < product.row_count:
        row_count = min(product.row_count - first_row, PANEL_ROWS)
        for row in range(row_count):
            row_scales[row] = quantize_row(
                product.inputs + (first_row + row) * width, width, product.max_input,
                product.input_shift, product.panel + row * width,
            )
        for block in range(output_width // block_columns):
            row = 0
            while row < row_count:
                multiply_block(
                    &product, blocks + block * BLOCK_REGISTERS * (width // LANE_BYTES),
                    block * block_columns, <const int32_t*>(product.panel + row * width),
                    row_scales + row, min(row_count - row, BLOCK_ROWS),
                    product.outputs + (first_row + row) * output_width,
                )
                row += BLOCK_ROWS
        first_row += PANEL_ROWS


cdef inline float quantize_row(
    const float* row, Py_ssize_t width, int limit, int shift, uint8_t* quantized
) noexcept nogil:
    """Write `row` to `quantized` as integers up to `limit`, plus `shift`; return their scale."""
    cdef int32_t max_magnitude_bits = MIN_ROW_MAGNITUDE_BITS
    cdef FloatBits number
    cdef Py_ssize_t k
    for k in range(width):
        number.value = row[k]
        max_magnitude_bits = max(max_magnitude_bits, number.bits & MAGNITUDE_MASK)
    number.bits = max_magnitude_bits
    cdef float scale = number.value / <float>limit
    cdef float inverse_scale = <float>limit / number.value, offset = ROUNDING_BIAS + shift
    for k in range(width):
        number.value = row[k] * inverse_scale + offset
        quantized[k] = <uint8_t>number.bits
    return scale


cdef inline void multiply_block(
    const Product* product, const Lanes* weights, Py_ssize_t column, const int32_t* inputs,
    const float* row_scales, Py_ssize_t row_count, float* output_rows,
) noexcept nogil:
    """Write one block of `product` to `row_count` of `output_rows`, starting at `column`.

    It reads `BLOCK_ROWS` rows of the quantized `inputs`, and discards any surplus.
    """
    # Separate variables, unlike an array, stay in registers.
    cdef Lanes left0, left1, left2, left3, right0, right1, right2, right3
    cdef Lanes sums[BLOCK_REGISTERS * BLOCK_ROWS]
    cdef const Lanes* initial_sums = <const Lanes*>(product.initial_sums + column)
    cdef Py_ssize_t i, k, lane_count = product.input_count // LANE_BYTES
    left0 = left1 = left2 = left3 = initial_sums[0]
    right0 = right1 = right2 = right3 = initial_sums[1]
    for _ in range(lane_count // STEP_LANES):
        left0.add_products(inputs, weights)
        right0.add_products(inputs, weights + STEP_LANES)
        left1.add_products(inputs + lane_count, weights)
        right1.add_products(inputs + lane_count, weights + STEP_LANES)
        left2.add_products(inputs + 2 * lane_count, weights)
        right2.add_products(inputs + 2 * lane_count, weights + STEP_LANES)
        left3.add_products(inputs + 3 * lane_count, weights)
        right3.add_products(inputs + 3 * lane_count, weights + STEP_LANES)
        inputs += STEP_LANES
        weights += BLOCK_REGISTERS * STEP_LANES
    sums[0], sums[1], sums[2], sums[3] = left0, right0, left1, right1
    sums[4], sums[5], sums[6], sums[7] = left2, right2, left3, right3
    cdef const float8* scales = <const float8*>(product.scales + column)
    cdef const float8* bias = <const float8*>(product.bias + column)
    cdef float8* outputs
    for i in range(row_count):
        outputs = <float8*>(output_rows + i * product.padded_output_count + column)
        for k in range(<Py_ssize_t>(BLOCK_REGISTERS * sizeof(Lanes) // sizeof(float8))):
            outputs[k] = bias[k] + row_scales[i] * (
                scales[k] * load_integers(<int32_t*>&sums[BLOCK_REGISTERS * i] + k * SIMD_WIDTH)
            )
