"""How each coding agent is launched, resumed and hooked."""
