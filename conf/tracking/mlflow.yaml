enabled: true
uri: null          # by default MLFLOW_TRACKING_URI, else sqlite:///mlflow.db
experiment: acta
max_children: 2000 # past this many configurations, only the best get a child run
wait_s: null       # how long to wait for a backlog at the end; `acta sync` does the rest
