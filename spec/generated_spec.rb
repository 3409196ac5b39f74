# frozen_string_literal: true

require_relative "../rakelib/generate/all"

RSpec.describe "what follows from the declarations" do
  Generated.files.each do |path, text|
    it "is up to date in #{path}" do
      expect(Generated.read(path)).to eq(text), "run `bundle exec rake generate`"
    end
  end

  it "includes the defaults, which no function under ops/ repeats" do
    families = TensorStreamRs::Ops.constants.map { |name| TensorStreamRs::Ops.const_get(name) }.grep(Module).grep_v(Class)
    functions = families.flat_map { |family| family.instance_methods.map { |name| family.instance_method(name) } }
    with_defaults = functions.select { |function| function.parameters.any? { |kind, _name| kind in :opt | :key } }

    expect(functions.map(&:name)).to include(:erf, :max_pool)
    expect(with_defaults.map(&:name)).to be_empty
  end
end
