#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace glueball {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters. It never allocates and must not outlive what it refers to.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  /// A reference to nothing, which converts to `false`.
  FunctionRef() = default;

  template <std::invocable<Args...> F>
    requires(!std::same_as<std::remove_cvref_t<F>, FunctionRef>)
  FunctionRef(F&& function)  // NOLINT(bugprone-forwarding-reference-overload)
      : object_(std::addressof(function)), call_([](const void* object, Args... args) -> Result {
          auto* target = static_cast<std::remove_reference_t<F>*>(const_cast<void*>(object));
          return (*target)(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(object_, std::forward<Args>(args)...); }
  explicit operator bool() const { return call_ != nullptr; }

 private:
  const void* object_ = nullptr;
  Result (*call_)(const void*, Args...) = nullptr;
};

}  // namespace glueball
