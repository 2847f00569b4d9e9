"""Tables 1 and 2 of the feature-projection paper."""

# By preset and whether it reads axial slices alone: sensitivity at the seven rates, then the printed mean.
PUBLISHED = {
    ("maxmip", False): (0.8, 0.914, 0.961, 0.974, 0.982, 0.987, 0.987, 0.943),
    ("attentionmip", False): (0.855, 0.927, 0.961, 0.978, 0.978, 0.982, 0.982, 0.951),
    ("maxmip-enc", False): (0.855, 0.936, 0.961, 0.978, 0.978, 0.982, 0.982, 0.953),
    ("attentionmip-enc", False): (0.872, 0.931, 0.965, 0.978, 0.987, 0.991, 0.991, 0.959),
    ("maxmip", True): (0.631, 0.784, 0.882, 0.937, 0.964, 0.968, 0.972, 0.877),
    ("attentionmip", True): (0.776, 0.898, 0.941, 0.960, 0.968, 0.972, 0.972, 0.926),
    ("maxmip-enc", True): (0.768, 0.858, 0.964, 0.968, 0.972, 0.972, 0.972, 0.925),
    ("attentionmip-enc", True): (0.784, 0.901, 0.933, 0.949, 0.968, 0.976, 0.984, 0.928),
    ("mip", False): (0.686, 0.815, 0.882, 0.913, 0.937, 0.941, 0.941, 0.873),
    ("naive", False): (0.729, 0.827, 0.890, 0.941, 0.968, 0.972, 0.972, 0.899),
    ("maxmip-unet", False): (0.749, 0.862, 0.942, 0.972, 0.980, 0.987, 0.987, 0.925),
}
