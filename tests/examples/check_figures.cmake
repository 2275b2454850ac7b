# Fails unless the folder `out` has figures, and each of their scripts has its picture.
file(GLOB scripts "${out}/*.gp")
file(GLOB pictures "${out}/*.png")
list(TRANSFORM pictures REPLACE "png$" "gp")
if(NOT scripts OR NOT pictures STREQUAL scripts)
  message(FATAL_ERROR "Figures are missing from ${out}; is gnuplot installed?")
endif()
