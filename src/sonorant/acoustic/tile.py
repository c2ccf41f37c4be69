"""The innermost loop: one Gaussian against a tile of frames.

The frames lie along the vector lanes, so mixtures of any size need no padding. The loop is
spelled as vector instructions because the compiler otherwise keeps its sums in memory; LLVM
splits the wide vector into whatever registers the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64


def _log_density(context: Any, tile: Any, terms: Any, peaks: Any, g: Any, out: Any, r: Any) -> Any:
    """out[r, t] = peaks[g] - sum over d of (tile[d, t] * terms[g, d, 0] + terms[g, d, 1]) ** 2"""
    signature = types.void(tile, terms, peaks, types.intp, out, types.intp)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tile, terms, peaks, out = (
            context.make_array(signature.args[i])(context, builder, arguments[i])
            for i in (0, 1, 2, 4)
        )
        gaussian, row = arguments[3], arguments[5]
        vector, index = ir.VectorType(ir.FloatType(), LANES), gaussian.type
        fast = ("contract",)

        def lanes(array: Any, row: Any) -> Any:
            start = builder.gep(array.data, [builder.mul(row, index(LANES))])
            return builder.bitcast(start, vector.as_pointer())

        def spread(array: Any, offset: Any) -> Any:
            value = builder.load(builder.gep(array.data, [offset]))
            first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
            zeros = ir.VectorType(ir.IntType(32), LANES)(None)
            return builder.shuffle_vector(first, first, zeros)

        size = builder.extract_value(tile.shape, 0)
        total = cgutils.alloca_once_value(builder, spread(peaks, gaussian))
        with cgutils.for_range(builder, size) as loop:
            term = builder.mul(builder.add(builder.mul(gaussian, size), loop.index), index(2))
            values = builder.load(lanes(tile, loop.index), align=4)
            scaled = builder.fmul(values, spread(terms, term), flags=fast)
            gap = builder.fadd(scaled, spread(terms, builder.add(term, index(1))), flags=fast)
            square = builder.fmul(gap, gap, flags=fast)
            builder.store(builder.fsub(builder.load(total), square, flags=fast), total)
        builder.store(builder.load(total), lanes(out, row), align=4)

    return signature, generate


log_density: Any = intrinsic(_log_density)
