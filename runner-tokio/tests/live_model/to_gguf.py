"""Converts a small Llama model from safetensors to GGUF: to_gguf.py REPOSITORY FILE.

llama.cpp's own converter needs PyTorch and is not in its binary package. This one knows only what
SmolLM2 needs: one file of bfloat16 weights, and a byte-pair tokenizer.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=lambda token: ids[token])
    control = {added["content"] for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def read_weights(file: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    content = memoryview(file.read_bytes())
    header_end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(bytes(content[8:header_end]))
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        if tensor["dtype"] != "BF16":
            raise ValueError(f"{name} is {tensor['dtype']}, and only BF16 is supported")
        start, end = tensor["data_offsets"]
        # A bfloat16 is the upper half of a float32.
        halves = np.frombuffer(content[header_end + start : header_end + end], "<u2")
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])


def pair_rotary_rows(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates the two halves of a head together, and llama.cpp neighbouring rows."""
    by_half = weights.reshape(heads, 2, -1, weights.shape[-1])
    return by_half.transpose(0, 2, 1, 3).reshape(weights.shape)


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    describe_model(writer, config)
    describe_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in read_weights(folder / "model.safetensors"):
        if name.endswith("q_proj.weight"):
            weights = pair_rotary_rows(weights, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            weights = pair_rotary_rows(weights, config["num_key_value_heads"])
        # llama.cpp wants the vectors of its norms in full precision.
        stored = weights.astype(np.float16 if weights.ndim > 1 else np.float32)
        writer.add_tensor(f"{names.get_name(name.removesuffix('.weight'))}.weight", stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    repository, target = sys.argv[1:]
    with TemporaryDirectory() as folder:
        for file in FILES:
            hf_hub_download(repository, file, local_dir=folder)
        convert(Path(folder), Path(target))
