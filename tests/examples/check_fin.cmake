# A script that runs the fin example as `command`. Its readings come from a conductivity of 16, and
# from them examples/fin/make_fin.py's finite elements find 15.991 +- 0.078 and 326.55 W/m.
file(REMOVE_RECURSE "${out}")
execute_process(COMMAND ${command} --out "${out}" OUTPUT_VARIABLE output ERROR_VARIABLE output
                COMMAND_ERROR_IS_FATAL ANY)
if(output MATCHES "warning" OR NOT output MATCHES "is ([0-9.]+) \\+- ([0-9.]+) W.*off ([0-9.]+) W")
  message(FATAL_ERROR "The program warned, or printed no results:\n${output}")
endif()
set(k ${CMAKE_MATCH_1})
set(standard_error ${CMAKE_MATCH_2})
set(heat ${CMAKE_MATCH_3})

# All three numbers are given with the same count of decimals, since math() knows only integers.
function(expect what value wanted allowed)
  string(REPLACE "." "" difference "${value} - ${wanted}")
  string(REPLACE "." "" limit "${allowed}")
  math(EXPR difference "${difference}")
  math(EXPR limit "${limit}")
  if(difference GREATER limit OR difference LESS -${limit})
    message(FATAL_ERROR "The ${what} is ${value}, not within ${allowed} of ${wanted}:\n${output}")
  endif()
endfunction()
expect("conductivity" ${k} 16.000 "3 * ${standard_error}")
expect("conductivity" ${k} 15.991 0.030)
expect("standard error" ${standard_error} 0.078 0.007)
expect("heat" ${heat} 326.55 0.30)

file(STRINGS "${out}/fin.vtk" fields REGEX "^(celsius 1|heat_flux 3) 16384 double$")
list(LENGTH fields count)
if(NOT count EQUAL 2)
  message(FATAL_ERROR "${out}/fin.vtk lacks the temperature or the heat flux")
endif()
