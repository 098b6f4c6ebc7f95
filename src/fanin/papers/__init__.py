"""The experiments of Walker et al. (1988) and Li (1994), run again from seeds."""
