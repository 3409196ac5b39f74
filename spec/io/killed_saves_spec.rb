# frozen_string_literal: true

RSpec.describe "A save that does not finish" do
  include_context "with files"
  include_context "with hazards"

  def save(name) = TensorStreamRs::Tensor.new([1]).save(scratch(name))

  it "has its temporary file removed by a later save, but only once its process is gone" do
    scratch(".0123456789abcdef.tmp", "another program's")
    child = fork { TensorStreamRs::AtomicFile.replace(scratch("killed.npy")) { |temporary| File.write(temporary, "half").then { sleep } } }
    begin
      wait_until { Dir.glob(".tensor_stream_rs-*", base: folder).any? { |name| File.size?(scratch(name)) } }
      save("a.npy")
      expect(Dir.children(folder).size).to eq(3)
    ensure
      Process.kill(:KILL, child)
      Process.wait(child)
    end
    wait_until { save("a.npy") && Dir.children(folder).size == 2 }
    expect(Dir.children(folder)).to contain_exactly("a.npy", ".0123456789abcdef.tmp")
  end

  it "is not mistaken for one under way in another thread" do
    in_threads(4) { |thread| 50.times { save("#{thread}.npy") } }
    expect(Dir.children(folder)).to match_array(%w[0.npy 1.npy 2.npy 3.npy])
  end

  %w[npz safetensors].each do |ending|
    it "raises when the disk refuses a .#{ending} file, and prints nothing" do
      log = scratch("stderr", "")
      outcome = in_child do
        $stderr.reopen(log, "w")
        trap("XFSZ", "IGNORE")
        Process.setrlimit(:FSIZE, 10_000)
        TensorStreamRs.save_tensors(scratch("big.#{ending}"), {a: TensorStreamRs::Tensor.new(shape: [100_000]), b: [1]})
      rescue SystemCallError => error
        error.class
      end
      expect([outcome, Dir.children(folder), File.read(log)]).to eq([Errno::EFBIG, ["stderr"], ""])
    end
  end
end
