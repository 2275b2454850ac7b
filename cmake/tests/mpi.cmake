file(GLOB source mpi/mpi_test.cpp)
if(NOT TARGET pinnjet::mpi OR NOT source)
  return()
endif()
pinnjet_program(test_mpi GROUP tests SOURCES "${source}" LINK test_support pinnjet::mpi)

foreach(ranks 2 3)
  pinnjet_on_ranks(launcher ${ranks})
  add_test(NAME mpi_${ranks}_ranks COMMAND ${launcher} $<TARGET_FILE:test_mpi>)
endforeach()

# An error on one rank must end them all with its message. A hang fails by the timeout.
pinnjet_on_ranks(launcher 2)
add_test(NAME mpi_failure
         COMMAND "${CMAKE_COMMAND}" "-Dcommand=${launcher};$<TARGET_FILE:test_mpi>;fail"
                 "-Dmessage=deliberate failure" -P "${CMAKE_CURRENT_LIST_DIR}/expect_failure.cmake")

add_test(NAME mpi_mismatch
         COMMAND "${CMAKE_COMMAND}" "-Dcommand=${launcher};$<TARGET_FILE:test_mpi>;differ"
                 "-Dmessage=different weights" -P "${CMAKE_CURRENT_LIST_DIR}/expect_failure.cmake")

add_test(NAME mpi_drift
         COMMAND "${CMAKE_COMMAND}" "-Dcommand=${launcher};$<TARGET_FILE:test_mpi>;drift"
                 "-Dmessage=drifted apart" -P "${CMAKE_CURRENT_LIST_DIR}/expect_failure.cmake")

add_test(NAME mpi_leave
         COMMAND "${CMAKE_COMMAND}" "-Dcommand=${launcher};$<TARGET_FILE:test_mpi>;leave;leave.txt"
                 "-Dmessage=all streams are flushed" -Dlog=leave.txt -P
                 "${CMAKE_CURRENT_LIST_DIR}/expect_failure.cmake")

pinnjet_on_ranks(launcher 3)
add_test(NAME mpi_own COMMAND ${launcher} $<TARGET_FILE:test_mpi> own)

set_tests_properties(mpi_2_ranks mpi_3_ranks mpi_failure mpi_mismatch mpi_drift mpi_leave mpi_own
                     PROPERTIES LABELS mpi TIMEOUT 180 PROCESSORS 2)
