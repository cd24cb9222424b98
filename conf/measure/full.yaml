# Every correct configuration gets max_samples, as a space recorded for replay should.
defaults: [racing, _self_]
scheduler: full
