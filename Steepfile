# frozen_string_literal: true

D = Steep::Diagnostic

target :lib do
  signature "sig"
  check "lib"
  library "fileutils", "json", "monitor", "securerandom", "tempfile", "yaml", "zlib"

  configure_code_diagnostics(D::Ruby.default) do |severity|
    severity[D::Ruby::UndeclaredMethodDefinition] = :error
    severity[D::Ruby::UnknownConstant] = :error
    severity[D::Ruby::UnannotatedEmptyCollection] = nil
    # A repair is a prepended module, whose `super` RBS cannot follow. Its signature names the class that it
    # mends as its self type (`module Repair : TensorStream::Graph`), so that its other calls are checked.
    severity[D::Ruby::UnexpectedSuper] = nil
  end
end
