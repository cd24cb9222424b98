scheduler: racing
max_samples: 32        # the last rung, and the rounds of the finals
timeout_s: 10          # for one launch
compile_timeout_s: 120 # for one compilation
cache: cold            # or `warm`: L2 keeps what the last run left there
finalists: 8           # 0 holds no finals
replay_pace_s: 0       # the real time that a replayed configuration takes
