"""From a Granite or SmolLM2 checkpoint in safetensors to a 4-bit GGUF file, with numpy alone."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

_PRE_TOKENIZERS = {"granite": "refact", "llama": "smollm"}
_ROWS_AT_ONCE = 1_024
Weights = NDArray[Any]


def convert(checkpoint: Path, target: Path, on_progress: Callable[[float], None]) -> None:
    config = _read_json(checkpoint / "config.json")
    writer = gguf.GGUFWriter(target, config["model_type"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, checkpoint, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = [tensor for shard in sorted(checkpoint.glob("*.safetensors")) for tensor in _tensors(shard)]
    for done, (name, weights) in enumerate(tensors, 1):
        if count := heads.get(name.split(".")[-2]):
            weights = _in_rotary_layout(weights, count)
        new_name = names.get_name(name, try_suffixes=(".weight",))
        assert new_name is not None, f"{name} is not a tensor of this architecture"
        if weights.ndim == 1:
            writer.add_tensor(new_name, _as_float(weights))
        else:
            kind = _quantization_of(name)
            writer.add_tensor(new_name, _quantized(weights, kind), raw_dtype=kind)
        on_progress(done / len(tensors))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _quantization_of(name: str) -> gguf.GGMLQuantizationType:
    """The embeddings double as the output layer, which suffers most from rounding."""
    if "embed" in name:
        return gguf.GGMLQuantizationType.Q8_0
    return gguf.GGMLQuantizationType.Q4_0


def _quantized(weights: Weights, kind: gguf.GGMLQuantizationType) -> Weights:
    """Rows are converted a few at a time, to bound the memory."""
    starts = range(0, len(weights), _ROWS_AT_ONCE)
    return np.concatenate([gguf.quantize(_as_float(weights[at : at + _ROWS_AT_ONCE]), kind) for at in starts])


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """Yield each tensor as raw bfloat16, which numpy, and so the safetensors library, cannot read."""
    content = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in sorted(header.items(), key=lambda each: each[1]["data_offsets"]):
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is stored as {entry['dtype']}, where BF16 was expected")
        first, last = (start + offset for offset in entry["data_offsets"])
        yield name, np.asarray(content[first:last]).view(np.uint16).reshape(entry["shape"])


def _as_float(weights: Weights) -> Weights:
    return (weights.astype(np.uint32) << 16).view(np.float32)


def _in_rotary_layout(weights: Weights, heads: int) -> Weights:
    """The checkpoint rotates the two halves of a head against each other; llama.cpp rotates neighbours."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"] | {each["content"]: each["id"] for each in tokenizer["added_tokens"]}
    special = {each["content"] for each in tokenizer["added_tokens"] if each["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(list(map(_merge_as_text, tokenizer["model"]["merges"])))
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_json(checkpoint / "tokenizer_config.json")["chat_template"])


def _merge_as_text(merge: str | list[str]) -> str:
    """Newer tokenizers give a merge as a pair."""
    if isinstance(merge, str):
        return merge
    return " ".join(merge)
