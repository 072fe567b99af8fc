"""What the hardware computes in."""

import torch


def computes_in_bf16(device: torch.device) -> bool:
    """Whether the hardware has bf16 instructions. Emulating them is many times slower than fp32."""
    if device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return device.type == "cuda" and torch.cuda.is_available() and torch.cuda.is_bf16_supported(False)
