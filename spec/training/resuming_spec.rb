# frozen_string_literal: true

require "open3"

RSpec.describe "a fit with checkpoints" do
  include_context "with files"

  def run_fit(name, env = {}) = Open3.capture2e(env, RbConfig.ruby, "-I#{__dir__}/../../lib", "#{__dir__}/fit_program.rb", scratch(name)).last

  def trainer(units) = TensorStreamRs::Trainer.new(TensorStream.layers::Dense.new(units), loss: :sparse_cross_entropy)

  it "ends with the bits of an unbroken run after kill -9 and Ctrl-C, and prunes" do
    expect(run_fit("whole", "SEED" => "7")).to be_success
    expect(run_fit("broken", "SEED" => "7", "SIGNAL" => "KILL", "AT" => "9").termsig).to eq(9)
    expect(run_fit("broken", "SIGNAL" => "INT", "AT" => "19")).not_to be_success
    expect(File).not_to exist(scratch("broken/result.json"))
    2.times do
      expect(run_fit("broken")).to be_success
      expect(File.read(scratch("broken/result.json"))).to eq(File.read(scratch("whole/result.json")))
    end
    expect(Dir.glob("*.safetensors", base: scratch("broken"))).to eq(%w[model-20-.safetensors model-24-.safetensors])
  end

  it "refuses the folder of another net or of a Saver, and changes neither" do
    trainer(2).fit([[1.0]], [0], checkpoints: scratch("fit"), verbose: false)
    TensorStream.variable(1.0).initializer.run
    TensorStream.train.Saver.save(TensorStream.session, scratch("saver"))
    {"fit" => /of another net/, "saver" => /no Trainer saved/}.each do |name, message|
      expect { expect { trainer(3).fit([[1.0]], [0], epochs: 2, checkpoints: scratch(name)) }.to raise_error(TensorStream::ValueError, message) }
        .not_to change { Dir.children(scratch(name)).sort }
    end
  end
end
