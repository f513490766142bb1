perfspy_layer(base m)
