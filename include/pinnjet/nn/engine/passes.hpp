// The sweeps that follow from a plan. A step is linear in each operand, or is a call that states
// its linearisation as such steps, so all that is needed of a kind of step is its transpose.
#pragma once

#include <pinnjet/nn/engine/collapse.hpp>
#include <pinnjet/nn/engine/plan.hpp>
#include <pinnjet/nn/parameters.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail {

/// A flag for each row of a workspace.
class RowMarks {
 public:
  explicit RowMarks(int rows) : marks_(rows, 0) {}

  void set(const Slot& slot, bool mark) { marks_.replace(slot.first, slot.rows, slot.rows, mark); }
  bool any(const Slot& slot) const {
    return marks_.find(char{1}, slot.first) < std::size_t(slot.first) + slot.rows;
  }

 private:
  std::string marks_;
};

inline bool is_frozen(const std::vector<ParameterBlock>& blocks, Index parameter) {
  for (const ParameterBlock& block : blocks) {
    if (parameter >= block.offset && parameter < block.offset + block.size()) return block.frozen;
  }
  return false;
}

/// The plan's linearisation, pruned: a step loses a frozen parameter, and an input that depends on
/// no other. What has lost both is left out. The rows of a lost input stay, with no components.
PINNJET_ONCE Steps linearised(const Plan& plan, const std::vector<ParameterBlock>& blocks) {
  Steps linear;
  RowMarks trained(plan.rows);
  trained.set(plan.given, true);
  const auto take = [&](Step s) {
    const bool frozen = is_frozen(blocks, s.parameter);
    if (frozen && s.op == Op::scale) s.factor = 0;  // the adjoint of its input still needs p
    if (frozen && s.op != Op::scale) s.parameter = -1;
    if (!trained.any(s.in)) s.in.components = 0;
    if (s.in.components == 0 && (s.parameter < 0 || s.factor == 0)) return;
    trained.set(s.out, true);
    linear.push_back(s);
  };
  for (const Step& step : plan.steps) {
    if (step.op != Op::call) take(step);
    for (std::size_t i = 0; step.op == Op::call && i < plan.calls[step.table].slopes.size(); ++i) {
      take(plan.calls[step.table].slopes[i]);
    }
  }
  return linear;
}

/// The reverse sweep: the transposes of the linear steps, last first.
PINNJET_ONCE Steps reversed(Plan& plan, const Steps& linear) {
  Steps back;
  RowMarks has_adjoint(plan.rows);
  for (auto i = linear.size(); i-- > 0;) {
    const Step& s = linear[i];
    const Slot input{s.in.first, s.in.rows, s.out.components};
    if (s.op == Op::first_outer) {
      back.push_back({.op = s.op, .in = s.out, .table = s.table, .parameter = s.parameter});
    } else if (s.parameter >= 0 && s.op == Op::product) {
      back.push_back({.op = Op::outer, .in = s.out, .other = input, .parameter = s.parameter});
    } else if (s.parameter >= 0 && s.factor != 0) {
      Slot sums = s.out.values();
      if (s.op == Op::scale) {
        sums = plan.allocate(s.per_row == 0 ? 1 : s.out.rows).values();
        back.push_back({Op::contract, sums, s.out, input});
      }
      back.push_back({.op = Op::row_sums, .in = sums, .parameter = s.parameter});
    }
    if (!s.add) has_adjoint.set(s.out, false);
    if (s.in.components == 0) continue;
    Step turned = s;
    std::swap(turned.in, turned.out);
    turned.add = has_adjoint.any(s.in);
    if (s.op == Op::product) turned.op = Op::transposed, turned.parameter = -1;
    if (s.op == Op::push) turned.op = Op::pull;
    if (s.op == Op::contract) turned.op = Op::spread;
    if (s.op == Op::paired) ++turned.table;
    if (s.op == Op::scale) turned.factor = 1;
    back.push_back(turned);
    has_adjoint.set(s.in, true);
  }
  return back;
}

/// `steps` together with their changes along a direction of the `size` parameters. The change of a
/// row lies plan.rows after it; that of a parameter, or of its gradient, `size` after it. Of the
/// forward sweep this gives Jv. Of both it gives the Hessian times v (Pearlmutter, 1994), for which
/// the kernels must be on dual numbers, since their slopes change too.
PINNJET_ONCE Steps with_changes(const Plan& plan, const Steps& steps, Index size,
                                bool dual_kernels) {
  Steps both;
  const auto change = [&](Step s, bool of_input) {
    const bool of_gradient = s.op == Op::outer || s.op == Op::row_sums;
    s.out.first += plan.rows;
    if (of_input) s.in.first += plan.rows;
    if (!of_input) s.other.first += plan.rows;
    if (!of_input && (s.op == Op::product || s.op == Op::transposed)) ++s.table;
    if (of_gradient || (!of_input && s.parameter >= 0)) s.parameter += size;
    both.push_back(s);
  };
  for (const Step& s : steps) {
    if (s.op == Op::call) {
      both.push_back(s);
      const Steps& slopes = plan.calls[s.table].slopes;
      if (slopes.empty()) change({.op = Op::blend, .out = s.out, .in = s.out, .factor = 0}, false);
      for (const Step& slope : slopes) {
        if (slope.op == Op::first_outer) {
          change({.op = Op::call, .out = s.out, .table = slope.table + 1}, false);
        } else if (!dual_kernels) {
          change(slope, slope.op != Op::scale);
        }
      }
      continue;
    }
    // The product rule. A pull may write over `other`, so the change of that is used first.
    const bool is_linear = s.op == Op::blend || s.op == Op::row_sums;
    Step second = s;
    if (!is_linear) change(s, false), second.add = true;
    if (s.op != Op::shift) change(second, true);
    both.push_back(s);
  }
  return both;
}

/// The forward sweep, in which an activation adds the bias that comes just before it.
PINNJET_ONCE Steps with_fused_biases(const Plan& plan) {
  Steps fused;
  for (Step s : plan.steps) {
    if (s.op == Op::call && plan.calls[s.table].takes_bias && fused.back().op == Op::shift &&
        fused.back().out.first == s.in.first && fused.back().out.rows == s.in.rows) {
      s.bias = fused.back().parameter;
      fused.pop_back();
    }
    fused.push_back(s);
  }
  return fused;
}

/// A plan with its sweeps.
struct Program : Plan {
  Steps forward;
  Steps seed;     // from the adjoints of a residual to those of the network's outputs
  Steps back;     // and on through the network
  Steps shorter;  // `back`, collapsed; empty where that saves nothing
  Slot factors;   // the c_k of that
  std::unique_ptr<Kernel> push, pull, collapsed_pull;
  std::unique_ptr<Kernel> whole;  // if set, takes a Frame through all sweeps and the loss
  const void* mixing = nullptr;   // for their `Operands`

  const Kernel& kernel(const Step& s) const {
    if (s.has_own_kernel()) return *calls[s.table].kernel;
    return s.op == Op::push ? *push : s.op == Op::pull ? *pull : *collapsed_pull;
  }

  /// For a plan whose last step is a residual.
  PINNJET_ONCE void differentiate(const std::vector<ParameterBlock>& blocks) {
    forward = with_fused_biases(*this);
    const Slot outputs = steps.back().in;
    Steps network, residual;
    for (const Step& s : linearised(*this, blocks)) {
      (s.out.first >= output.first ? residual : network).push_back(s);
    }
    seed = reversed(*this, residual);
    back = reversed(*this, network);
    const auto is_spread = [](const Step& s) { return s.op == Op::spread; };  // of an integrand
    if (components < lower + 2 || back.empty() || std::any_of(back.begin(), back.end(), is_spread))
      return;
    factors = allocate(1);
    shorter = collapsed(*this, back, outputs, factors);
  }
};

PINNJET_ONCE std::string listing(const Program& program) {
  return text(program.whole ? "in one kernel\n" : "", "forward:\n",
              listing(program, program.forward), "back:\n", listing(program, program.seed),
              listing(program, program.shorter.empty() ? program.back : program.shorter));
}

}  // namespace pinnjet::detail
