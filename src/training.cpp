// The loss and the optimisers on the CPU, in both precisions, and `solve`.
#include <pinnjet/instances.hpp>

namespace pinnjet {

PINNJET_TRAINING_INSTANCES(, float)
PINNJET_TRAINING_INSTANCES(, double)
PINNJET_SOLVE_INSTANCES()

}  // namespace pinnjet
