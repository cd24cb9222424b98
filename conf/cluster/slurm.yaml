# Within a SLURM job. `acta submit` and slurm/tune.sbatch choose this by themselves.
defaults: [local, _self_]
srun: true
