// What GCC precompiles for the programs that link pinnjet::compiled.
#include <pinnjet/pinnjet.hpp>
