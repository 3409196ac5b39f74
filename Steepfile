# frozen_string_literal: true

D = Steep::Diagnostic

target :lib do
  signature "sig"
  check "lib"
  library "etc", "fileutils", "json", "monitor", "strscan", "tempfile", "yaml", "zlib"

  configure_code_diagnostics(D::Ruby.default) do |severity|
    severity[D::Ruby::UndeclaredMethodDefinition] = :error
    severity[D::Ruby::UnknownConstant] = :error
    severity[D::Ruby::UnannotatedEmptyCollection] = nil
    # A fix is a prepended module, whose `super` RBS cannot follow. Its signature names the class that it
    # wraps as its self type (`module Fix : TensorStream::Graph`), so that its other calls are checked.
    severity[D::Ruby::UnexpectedSuper] = nil
  end
end
