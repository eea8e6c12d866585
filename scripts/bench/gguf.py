"""Writes a Llama model of random weights. Its speed is that of a trained one, and it needs no download."""

import random
import struct
from collections.abc import Iterator
from pathlib import Path

# The shape of a model of 135 million weights, with fewer layers and a smaller vocabulary.
WIDTH, HIDDEN, HEADS, KEY_HEADS, LAYERS, VOCABULARY = 576, 1536, 9, 3, 12, 8192
ALIGNMENT = 32
UINT32, FLOAT32, STRING = 4, 6, 8
F32, Q8_0 = 0, 8
BLOCK = 32
KEYS: dict[str, int | float | str] = {
    "general.architecture": "llama",
    "tokenizer.ggml.model": "no_vocab",
    "llama.vocab_size": VOCABULARY,
    "llama.context_length": 2048,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": HIDDEN,
    "llama.block_count": LAYERS,
    "llama.attention.head_count": HEADS,
    "llama.attention.head_count_kv": KEY_HEADS,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
}


def shapes() -> Iterator[tuple[str, tuple[int, ...]]]:
    key_width = WIDTH // HEADS * KEY_HEADS
    yield from {"token_embd": (WIDTH, VOCABULARY), "output_norm": (WIDTH,)}.items()
    layer = {
        "attn_norm": (WIDTH,),
        "attn_q": (WIDTH, WIDTH),
        "attn_k": (WIDTH, key_width),
        "attn_v": (WIDTH, key_width),
        "attn_output": (WIDTH, WIDTH),
        "ffn_norm": (WIDTH,),
        "ffn_gate": (WIDTH, HIDDEN),
        "ffn_up": (WIDTH, HIDDEN),
        "ffn_down": (HIDDEN, WIDTH),
    }
    yield from ((f"blk.{index}.{name}", shape) for index in range(LAYERS) for name, shape in layer.items())


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value)) + value.encode()


def typed(value: int | float | str) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", STRING) + text(value)
    return struct.pack("<II", UINT32, value) if isinstance(value, int) else struct.pack("<If", FLOAT32, value)


def weights(generator: random.Random, shape: tuple[int, ...]) -> bytes:
    """Norms are ones. A block of a matrix is a 16-bit scale and 32 bytes."""
    if len(shape) == 1:
        return struct.pack("<f", 1) * shape[0]
    blocks, scale = shape[0] * shape[1] // BLOCK, struct.pack("<e", 3e-4)
    data = bytearray(generator.randbytes(blocks * (len(scale) + BLOCK)))
    for index, byte in enumerate(scale):
        data[index :: len(scale) + BLOCK] = bytes([byte]) * blocks
    return bytes(data)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % ALIGNMENT)


def write_model(path: Path) -> None:
    generator, tensors = random.Random(1), list(shapes())
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(KEYS))
    head += b"".join(text(key) + typed(value) for key, value in KEYS.items())
    body = bytearray()
    for name, shape in tensors:
        kind = F32 if len(shape) == 1 else Q8_0
        head += text(f"{name}.weight") + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, len(body))
        body += padded(weights(generator, shape))
    path.write_bytes(padded(head) + body)
