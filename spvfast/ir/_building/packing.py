"""The builder's functions on numbers that are packed into a u32."""

from __future__ import annotations

from .._nodes.enums import MathFunction
from .emitter import Emitter
from .values import Operable, Value


class PackingMethods:
    """The first component is in the lowest bits."""

    _emitter: Emitter

    def pack4x8snorm(self, v: Operable) -> Value:
        """Four floats from -1 to 1, clamped and scaled to 8 bits each."""
        return self._emitter.math(MathFunction.Pack4x8snorm, v)

    def unpack4x8snorm(self, word: Operable) -> Value:
        """Four floats from -1 to 1, from 8 bits each."""
        return self._emitter.math(MathFunction.Unpack4x8snorm, word)

    def pack4x8unorm(self, v: Operable) -> Value:
        """Four floats from 0 to 1, clamped and scaled to 8 bits each."""
        return self._emitter.math(MathFunction.Pack4x8unorm, v)

    def unpack4x8unorm(self, word: Operable) -> Value:
        """Four floats from 0 to 1, from 8 bits each."""
        return self._emitter.math(MathFunction.Unpack4x8unorm, word)

    def pack2x16snorm(self, v: Operable) -> Value:
        """Two floats from -1 to 1, clamped and scaled to 16 bits each."""
        return self._emitter.math(MathFunction.Pack2x16snorm, v)

    def unpack2x16snorm(self, word: Operable) -> Value:
        """Two floats from -1 to 1, from 16 bits each."""
        return self._emitter.math(MathFunction.Unpack2x16snorm, word)

    def pack2x16unorm(self, v: Operable) -> Value:
        """Two floats from 0 to 1, clamped and scaled to 16 bits each."""
        return self._emitter.math(MathFunction.Pack2x16unorm, v)

    def unpack2x16unorm(self, word: Operable) -> Value:
        """Two floats from 0 to 1, from 16 bits each."""
        return self._emitter.math(MathFunction.Unpack2x16unorm, word)

    def pack2x16float(self, v: Operable) -> Value:
        """Two f32, rounded to f16."""
        return self._emitter.math(MathFunction.Pack2x16float, v)

    def unpack2x16float(self, word: Operable) -> Value:
        """Two f16, as f32."""
        return self._emitter.math(MathFunction.Unpack2x16float, word)

    def pack4xi8(self, v: Operable) -> Value:
        """The low bytes of four i32."""
        return self._emitter.math(MathFunction.Pack4xI8, v)

    def pack4xi8_clamp(self, v: Operable) -> Value:
        """Four i32, clamped to the range from -128 to 127."""
        return self._emitter.math(MathFunction.Pack4xI8Clamp, v)

    def unpack4xi8(self, word: Operable) -> Value:
        """Four signed bytes, as i32."""
        return self._emitter.math(MathFunction.Unpack4xI8, word)

    def dot4i8_packed(self, x: Operable, y: Operable) -> Value:
        """The i32 dot product of two words of four signed bytes."""
        return self._emitter.math(MathFunction.Dot4I8Packed, x, y)

    def pack4xu8(self, v: Operable) -> Value:
        """The low bytes of four u32."""
        return self._emitter.math(MathFunction.Pack4xU8, v)

    def pack4xu8_clamp(self, v: Operable) -> Value:
        """Four u32, clamped to the range from 0 to 255."""
        return self._emitter.math(MathFunction.Pack4xU8Clamp, v)

    def unpack4xu8(self, word: Operable) -> Value:
        """Four unsigned bytes, as u32."""
        return self._emitter.math(MathFunction.Unpack4xU8, word)

    def dot4u8_packed(self, x: Operable, y: Operable) -> Value:
        """The u32 dot product of two words of four unsigned bytes."""
        return self._emitter.math(MathFunction.Dot4U8Packed, x, y)
