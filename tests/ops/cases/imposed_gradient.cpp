#include "glueball/ops/imposed_gradient.h"

#include "glueball/ops/operators.h"
#include "ops/cases.h"

namespace glueball::testing {
namespace {

// Only the true gradient can be checked by differences. The tests of MXNet's heads have the others.
const Rows rows = {
    unary_case(
        "impose_gradient",
        [](const Tensor& x) { return impose_gradient(x * x, x, 2 * x, Upstream::multiplied); },
        [](double x) { return x * x; }),
};

}  // namespace
}  // namespace glueball::testing
