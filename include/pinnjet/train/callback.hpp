// Callbacks. One is a function of a `Training&`, called at the start and after each step, or an
// object with any of these members:
//
//   void start(Training&);                  before anything is evaluated
//   void prepare(Training&);                before a step, to change points or weights
//   void operator()(Training&);             at the start, and after a step
//   bool due(Index step);                   whether to call the last two; by default always
//   void finish(Training&, const Report&);
//
// A GPU runs ahead of the host until a callback is due.
#pragma once

#include <pinnjet/train/training.hpp>

#include <concepts>
#include <utility>

namespace pinnjet {
namespace detail {

template <class C>
concept Watches = std::invocable<C&, Training&>;

template <class C>
concept Prepares = requires(C& callback, Training& training) {
  callback.prepare(training);
};

template <class C>
concept Starts = requires(C& callback, Training& training) {
  callback.start(training);
};

template <class C>
concept Finishes = requires(C& callback, Training& training, const Report& report) {
  callback.finish(training, report);
};

/// A callback of any type, by reference. A member that it lacks is null.
struct Hook {
  void* object;
  bool (*due)(void*, Index) = nullptr;
  void (*start)(void*, Training&) = nullptr;
  void (*prepare)(void*, Training&) = nullptr;
  void (*watch)(void*, Training&) = nullptr;
  void (*finish)(void*, Training&, const Report&) = nullptr;
  bool is_due = false;
  std::size_t (*resumed_run)(void*, const TrainOptions&) = nullptr;  // see `interrupted_run`
  bool is_own = false;  // of the library's solvers, so it neither saves nor changes an equation
};

template <class C>
Hook hook_for(C& callback) {
  Hook hook{const_cast<std::remove_const_t<C>*>(&callback)};
  if constexpr (requires { callback.due(Index{}); }) {
    hook.due = [](void* c, Index step) -> bool { return static_cast<C*>(c)->due(step); };
  }
  if constexpr (Starts<C>) hook.start = [](void* c, Training& t) { static_cast<C*>(c)->start(t); };
  if constexpr (Prepares<C>) {
    hook.prepare = [](void* c, Training& t) { static_cast<C*>(c)->prepare(t); };
  }
  if constexpr (Watches<C>) hook.watch = [](void* c, Training& t) { (*static_cast<C*>(c))(t); };
  if constexpr (Finishes<C>) {
    hook.finish = [](void* c, Training& t, const Report& r) { static_cast<C*>(c)->finish(t, r); };
  }
  if constexpr (requires { resumed_run(callback, TrainOptions{}); }) {
    hook.resumed_run = [](void* c, const TrainOptions& options) -> std::size_t {
      return resumed_run(*static_cast<C*>(c), options);
    };
  }
  return hook;
}

template <class C>
Hook own_hook_for(C& callback) {
  Hook hook = hook_for(callback);
  hook.is_own = true;
  return hook;
}

template <class F>
struct Every : F {
  Index period;
  bool due(Index step) const { return step % period == 0; }
};

}  // namespace detail

template <class C>
concept Callback = std::is_class_v<std::remove_reference_t<C>> &&
    (detail::Watches<C> || detail::Prepares<C> || detail::Starts<C> || detail::Finishes<C>);

/// Calls a lambda at the start and after every `period` steps.
template <detail::Watches F>
detail::Every<F> every(Index period, F function) {
  detail::require_at_least("every: period", period, 1);
  return {std::move(function), period};
}

}  // namespace pinnjet
