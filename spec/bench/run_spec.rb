# frozen_string_literal: true

require "fileutils"
require "open3"
require "tmpdir"

RSpec.describe "bench/run.rb" do
  root = File.expand_path("../..", __dir__)

  let(:checkout) { Dir.mktmpdir }

  after { FileUtils.remove_entry(checkout) }

  # Runs a tiny row beside a checkout whose gem is this one, followed by `change`.
  define_method(:run_beside) do |change|
    FileUtils.mkdir_p(File.join(checkout, "lib"))
    File.write(File.join(checkout, "lib/tensor_stream_rs.rb"), <<~RUBY)
      $LOAD_PATH << #{File.join(root, "lib").inspect}
      load #{File.join(root, "lib/tensor_stream_rs.rb").inspect}
      #{change}
    RUBY
    environment = {"BENCH_PEERS" => "none", "BENCH_ROUNDS" => "1", "BENCH_BASELINE" => checkout}
    row = "recommender:batch=4:rows=10:width=3"
    Open3.capture2e(environment, RbConfig.ruby, File.join(root, "bench/run.rb"), row)
  end

  it "sets a baseline beside us" do
    output, status = run_beside("")

    expect(status).to be_success, output
    expect(output.b).to match(/against the baseline .* baseline \d/)
  end

  it "fails a row whose losses differ only after an update" do
    output, status = run_beside(<<~RUBY)
      doubled_rate = Module.new { def initialize(rate) = super(2 * rate) }
      TensorStream::Train::AdagradOptimizer.prepend(doubled_rate)
    RUBY

    expect(status).not_to be_success
    expect(output.b).to include("**failed**: the baseline gives")
  end
end
