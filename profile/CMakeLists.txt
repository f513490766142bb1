perfspy_layer(profile perfspy_base)
