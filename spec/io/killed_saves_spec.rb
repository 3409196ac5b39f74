# frozen_string_literal: true

RSpec.describe "A save that does not finish" do
  include_context "with files"
  include_context "with hazards"

  def save(name) = TensorStreamRs::Tensor.new([1]).save(scratch(name))

  def files = Dir.children(folder)

  def temporary_files = Dir.glob(".tensor_stream_rs-*", base: folder)

  # Runs the block while another process is stuck in the middle of a save, and then kills that process.
  def with_stuck_save
    path = scratch("killed.npy")
    child = fork do
      TensorStreamRs::AtomicFile.replace(path) do |temporary|
        File.write(temporary, "half")
        sleep
      end
    end
    wait_until { temporary_files.any? { |name| File.size?(scratch(name)) } }
    yield
  ensure
    Process.kill(:KILL, child)
    Process.wait(child)
  end

  it "keeps its temporary file through another save, while its process lives" do
    with_stuck_save do
      save("a.npy")

      expect(temporary_files.size).to eq(1)
    end
  end

  it "has its temporary file, and no other, removed by a later save once its process is gone" do
    scratch(".0123456789abcdef.tmp", "another program's")
    with_stuck_save { save("a.npy") }

    wait_until do
      save("a.npy")
      temporary_files.empty?
    end

    expect(files).to contain_exactly("a.npy", ".0123456789abcdef.tmp")
  end

  it "is not mistaken for one under way in another thread" do
    in_threads(4) do |thread|
      50.times { save("#{thread}.npy") }
    end

    expect(files).to match_array(%w[0.npy 1.npy 2.npy 3.npy])
  end

  %w[npz safetensors].each do |ending|
    context "when the disk refuses a .#{ending} file" do
      let!(:log) { scratch("stderr", "") }
      let!(:error_class) do
        in_child do
          $stderr.reopen(log, "w")
          trap("XFSZ", "IGNORE")
          Process.setrlimit(:FSIZE, 10_000)
          tensors = {a: TensorStreamRs::Tensor.new(shape: [100_000]), b: [1]}
          TensorStreamRs.save_tensors(scratch("big.#{ending}"), tensors)
        rescue SystemCallError => error
          error.class
        end
      end

      it "raises the system's error" do
        expect(error_class).to eq(Errno::EFBIG)
      end

      it "leaves no file" do
        expect(files).to eq(["stderr"])
      end

      it "prints nothing" do
        expect(File.read(log)).to be_empty
      end
    end
  end
end
