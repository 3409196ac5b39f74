# frozen_string_literal: true

require "open3"

RSpec.describe "a fit with checkpoints" do
  include_context "with files"

  # Runs fit_program.rb in a process of its own, and gives its status.
  def run_fit(name, env = {})
    command = [RbConfig.ruby, "-I#{__dir__}/../../lib", "#{__dir__}/fit_program.rb", scratch(name)]
    _output, status = Open3.capture2e(env, *command)
    status
  end

  def trainer(units)
    TensorStreamRs::Trainer.new(TensorStream.layers::Dense.new(units), loss: :sparse_cross_entropy)
  end

  def expect_folder_refused(message)
    files = Dir.children(folder)

    expect { trainer(3).fit([[1.0]], [0], epochs: 2, checkpoints: folder) }
      .to raise_error(TensorStream::ValueError, message)
    expect(Dir.children(folder)).to match_array(files)
  end

  it "ends with the bits of an unbroken run after kill -9 and Ctrl-C, and prunes" do
    expect(run_fit("whole", "SEED" => "7")).to be_success
    expect(run_fit("broken", "SEED" => "7", "SIGNAL" => "KILL", "AT" => "9").termsig).to eq(9)
    expect(run_fit("broken", "SIGNAL" => "INT", "AT" => "19")).not_to be_success
    expect(File).not_to exist(scratch("broken/result.json"))

    # The second of these finds the fit finished.
    2.times do
      expect(run_fit("broken")).to be_success
      expect(File.read(scratch("broken/result.json"))).to eq(File.read(scratch("whole/result.json")))
    end
    expect(Dir.glob("*.safetensors", base: scratch("broken"))).to eq(%w[model-20-.safetensors model-24-.safetensors])
  end

  it "refuses the folder of another net, and leaves it alone" do
    trainer(2).fit([[1.0]], [0], checkpoints: folder, verbose: false)

    expect_folder_refused(/of another net/)
  end

  it "refuses the folder of a Saver, and leaves it alone" do
    TensorStream.variable(1.0).initializer.run
    TensorStream.train.Saver.save(TensorStream.session, folder)

    expect_folder_refused(/no Trainer saved/)
  end
end
