perfspy_layer(sampler perfspy_sdk perfspy_symbolize perfspy_bpf Threads::Threads)
