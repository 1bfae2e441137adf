"""Multiplies a vector by a matrix in SIMD registers.

BLAS would be as fast, but its sums depend on the processor, and a page must give the same text on every machine.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

STRIDE = 2
"""A matrix's rows are a multiple of this. So many sums are kept, so that no addition waits for the one before."""
_MOST_LANES = 16
"""A row is taken in parts, since LLVM keeps a vector in registers only if its width is a power of two."""


def product_adder(width: int) -> Any:
    """For kernels: `add(out, vector, matrix)` does `out += vector @ matrix` on contiguous arrays of float32."""
    lanes = math.gcd(width, _MOST_LANES)
    part_type, starts = ir.VectorType(ir.FloatType(), lanes), range(0, width, lanes)
    first_lane = ir.Constant(ir.IntType(32), 0)
    to_all_lanes = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, vector, matrix = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        height = builder.extract_value(matrix.shape, 0)

        def parts(row: Any) -> list[Any]:
            return [builder.bitcast(builder.gep(row, [height.type(at)]), part_type.as_pointer()) for at in starts]

        zeros = ir.Constant(part_type, None)
        sums = [[cgutils.alloca_once_value(builder, zeros) for _ in starts] for _ in range(STRIDE)]
        with cgutils.for_range_slice(builder, height.type(0), height, height.type(STRIDE)) as (start, _):
            for offset, totals in enumerate(sums):
                at = builder.add(start, height.type(offset))
                factor = builder.load(builder.gep(vector.data, [at]))
                factors = builder.insert_element(ir.Constant(part_type, ir.Undefined), factor, first_lane)
                factors = builder.shuffle_vector(factors, factors, to_all_lanes)
                row = builder.gep(matrix.data, [builder.mul(at, height.type(width))])
                for part, total in zip(parts(row), totals, strict=True):
                    product = builder.fmul(factors, builder.load(part, align=4))
                    builder.store(builder.fadd(builder.load(total), product), total)
        for result, *totals in zip(parts(out.data), *sums, strict=True):
            value = builder.load(result, align=4)
            for total in totals:
                value = builder.fadd(value, builder.load(total))
            builder.store(value, result, align=4)
        return context.get_dummy_value()

    @intrinsic
    def add(_typing: Any, out: Any, vector: Any, matrix: Any) -> Any:
        if all(array.dtype == types.float32 and array.layout == "C" for array in (out, vector, matrix)):
            return types.void(out, vector, matrix), generate
        return None

    return add
