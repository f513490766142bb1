perfspy_layer(sampler perfspy_symbolize perfspy_bpf Threads::Threads)
