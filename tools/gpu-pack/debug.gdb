# Stops in a kernel and prints its variables. `run` starts it under cuda-gdb, with SYCLONE_DEBUG=full
# and a break on launch, and checks the transcript against the `expect` lines.
set breakpoint pending on
set pagination off
tbreak debuggee.rs:14
run

backtrace 1
# expect main.* at .*debuggee\.rs:21

continue
backtrace 2
# expect apply .* at .*debuggee\.rs:14
print scaled
# expect ^\$1 = 21$
print map.shift
# expect ^\$2 = 100$
up
print old
# expect ^\$3 = 7$

continue
# expect the result is 121
