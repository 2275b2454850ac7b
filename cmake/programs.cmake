# Settings for this project's own programs. None of them reaches a consumer.
function(pinnjet_program target)
  target_link_libraries(${target} PRIVATE pinnjet::pinnjet)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -march=native)
endfunction()
