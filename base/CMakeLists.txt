find_library(UNISTRING_LIBRARY unistring REQUIRED)
perfspy_layer(base m "${UNISTRING_LIBRARY}")
