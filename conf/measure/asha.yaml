# Ray Tune's ASHA stops trials, each of one configuration.
defaults: [racing, _self_]
scheduler: asha
