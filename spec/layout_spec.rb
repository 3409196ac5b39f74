# frozen_string_literal: true

RSpec.describe "the layout" do
  root = File.expand_path("..", __dir__)

  define_method(:files_with) { |glob, pattern| Dir.glob(glob, base: root).select { |file| File.read(File.join(root, file), encoding: "UTF-8").match?(pattern) } }

  it "has each folder of the engine import only those above it" do
    layers = File.read(File.join(root, "src/lib.rs")).scan(/^pub mod (\w+);/).flatten
    expect(layers).to start_with("error", "system", "tensor")
    layers.each_cons(2).with_index(1) do |(layer, _), position|
      expect(files_with("src/#{layer}/**/*.rs", /crate::\{?(#{layers.drop(position).join("|")})\b/)).to be_empty
    end
  end

  it "lets nothing but the repairs name a repair" do
    expect(files_with("lib/**/*.rb", /\bHost::/).grep_v(%r{/host/})).to be_empty
  end
end
