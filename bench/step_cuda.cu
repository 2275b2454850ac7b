#include "step.hpp"

int main(int argc, char** argv) { return bench::step_main<pinnjet::Cuda>(argc, argv); }
