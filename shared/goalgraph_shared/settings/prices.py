"""What a model call costs."""

from goalgraph_shared.settings import Settings


def is_local(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def cost_usd(
    settings: Settings, model: str, input_tokens: int, output_tokens: int, cache_reads: int = 0, cache_writes: int = 0
) -> float | None:
    """None if the model has no known price. The tokens read from and written to a cache are among `input_tokens`."""
    cache_reads = min(cache_reads, input_tokens)
    table = settings.models.get(model)
    if table and (table.input_usd_per_million, table.output_usd_per_million) != (None, None):
        fresh, cached = table.input_usd_per_million or 0, table.cached_input_usd_per_million
        input_usd = (input_tokens - cache_reads) * fresh + cache_reads * (fresh if cached is None else cached)
        return (input_usd + output_tokens * (table.output_usd_per_million or 0)) / 1e6
    if is_local(model):
        return 0.0
    if settings.url_of(model):
        return None
    import genai_prices  # Loads a large table.

    provider, _, name = model.partition(":")
    usage = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_reads,
        cache_write_tokens=min(cache_writes, input_tokens - cache_reads),
    )
    try:
        return float(genai_prices.calc_price(usage, name or model, provider_id=provider if name else None).total_price)
    except LookupError:
        return None


def no_price(model: str) -> str:
    return (
        f"the budget limits cost_usd, but the model {model!r} has no known price; set input_usd_per_million "
        f'and output_usd_per_million under [models."{model}"], or limit tokens instead'
    )
