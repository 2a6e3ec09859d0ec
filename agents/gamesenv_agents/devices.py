"""Torch devices by name."""

import torch

from gamesenv import GamesenvError


def usable_device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise GamesenvError(f"The device {name!r} cannot be used here: {str(error).splitlines()[0][:120]}") from None
    return torch.device(name)


def quick_at_bfloat16(device: torch.device) -> bool:
    """Whether this is a CPU with bfloat16 instructions. Others emulate it, slower than float32."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
