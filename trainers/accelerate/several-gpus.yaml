# One process for each GPU. Override the count with --num_processes. With no GPU, it starts processes on the CPU.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 8
gpu_ids: all
