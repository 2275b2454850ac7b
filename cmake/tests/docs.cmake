# The manual's code that no example holds. The host compiler reads the GPU's names, with Thrust's
# OpenMP system. There is nothing to run, and a snippet may leave its variables unused, so the file
# gets none of this project's warnings.
if(NOT TARGET pinnjet::analysis)
  return()
endif()
add_library(docs_snippets OBJECT docs/snippets.cpp)
add_dependencies(checked docs_snippets)
target_link_libraries(docs_snippets PRIVATE pinnjet::compiled pinnjet::analysis
                                            $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>)
target_compile_options(docs_snippets PRIVATE -O0)
set_target_properties(docs_snippets PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(TARGET emulated_cuda)
  target_link_libraries(docs_snippets PRIVATE emulated_cuda)
  target_compile_definitions(docs_snippets PRIVATE DOCS_WITH_CUDA)
endif()
