"""Writing an ONNX graph, with its weights streamed to a file beside it."""

from math import gcd
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from sonorant.types import Array, Floats

# AVX2 adds pairs of unsigned-by-signed byte products in 16 bits: 2 * 255 * 64 still fits.
LARGEST_WEIGHT = 64
_ROTATED = 64  # inputs that are mixed with one another before rounding
_PAGE = 65536  # weights start on a page of every system, so that they can be mapped
_CONTRIB = "com.microsoft"

Operand = str | Array | list[int]


def quantise(weights: Floats) -> tuple[Array, Floats]:
    """Small integers, and a scale for each row."""
    scales = np.maximum(np.abs(weights).max(axis=1), 1e-12) / LARGEST_WEIGHT
    return np.rint(weights / scales[:, None]).astype(np.int8), scales


def _hadamard(size: int) -> Floats:
    """An orthogonal matrix whose entries are all of one size."""
    index = np.arange(size)
    signs: Floats = ((-1.0) ** np.bitwise_count(index[:, None] & index)).astype(np.float32)
    return signs / np.float32(size**0.5)


class Graph:
    """Values are known by their names. Arrays and lists of integers become constants."""

    def __init__(self, path: Path, *, quantised: bool) -> None:
        self._path = path
        self._quantised = quantised
        self._graph = onnx.GraphProto(name=path.stem)

    def input(self, name: str, dtype: type, shape: list[int | str]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        return self._node(kind, operands, 1, attributes)[0]

    def split(self, value: str, parts: int, *, axis: int = -1) -> list[str]:
        return self._node("Split", (value,), parts, {"axis": axis})

    def linear(self, value: str, weights: Floats, bias: Floats, *, peaky: bool = False) -> str:
        """`value @ weights.T + bias`, for a matrix `value`.

        A few large inputs leave few levels for the rest. Rotating a `peaky` value and the weights
        alike spreads them, and halves the rounding error (as in QuaRot, Ashkboos et al. 2024).
        """
        if not self._quantised:
            return self.op("Add", self.op("MatMul", value, weights.T), bias)
        if peaky:
            width = weights.shape[1]
            rotation = _hadamard(gcd(width, _ROTATED))
            weights = (weights.reshape(-1, len(rotation)) @ rotation).reshape(-1, width)
            value = self.op("MatMul", self.op("Reshape", value, [-1, len(rotation)]), rotation)
            value = self.op("Reshape", value, [-1, width])
        integers, scales = quantise(weights)
        operands: list[Operand] = [value, integers.T, scales, "", bias if bias.any() else ""]
        return self.op("DynamicQuantizeMatMul", *operands, domain=_CONTRIB)

    def save(self, *outputs: str) -> None:
        for name in outputs:
            self._graph.output.append(
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=8)
        self._path.write_bytes(model.SerializeToString())

    def _node(
        self, kind: str, operands: tuple[Operand, ...], count: int, attributes: dict[str, Any]
    ) -> list[str]:
        inputs = [x if isinstance(x, str) else self._constant(x) for x in operands]
        outputs = [f"{kind}{len(self._graph.node)}.{index}" for index in range(count)]
        self._graph.node.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def _constant(self, values: Array | list[int]) -> str:
        array = np.array(values, np.int64) if isinstance(values, list) else values
        tensor = numpy_helper.from_array(array, f"constant{len(self._graph.initializer)}")
        if array.nbytes >= _PAGE:
            weights = self._path.with_suffix(".weights")
            with weights.open("ab") as file:
                file.write(bytes(-file.tell() % _PAGE))
                onnx.external_data_helper.set_external_data(
                    tensor, weights.name, file.tell(), array.nbytes
                )
                file.write(tensor.raw_data)
            tensor.ClearField("raw_data")
        self._graph.initializer.append(tensor)
        return str(tensor.name)
