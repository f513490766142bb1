perfspy_layer(sketch perfspy_profile)
