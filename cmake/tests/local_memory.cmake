# A script that reads ptxas's report from `command`, and fails if a kernel has a stack frame or
# spills. It excuses the kernel of periodic inputs, which the benchmarks compile but never launch:
# CUDA's sine keeps a table on the stack for huge arguments, in a function of its own. That table
# is also the whole frame of the residual in the ball, which has a sine.
execute_process(COMMAND ${command} ERROR_VARIABLE report COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "Function properties for [^\n]*\n[^\n]*" kernels "${report}")
if(NOT kernels MATCHES "ActivationKernel")
  message(FATAL_ERROR "The report names no activation kernel:\n${report}")
endif()
list(FILTER kernels EXCLUDE REGEX "FeatureKernel|__internal_trig_reduction| 0 bytes stack frame, 0 bytes spill stores")
list(FILTER kernels EXCLUDE REGEX "4ball8Equation.* 32 bytes stack frame, 0 bytes spill stores")
if(kernels)
  message(FATAL_ERROR "These kernels use local memory:\n${kernels}")
endif()
