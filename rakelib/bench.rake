# frozen_string_literal: true

desc "Time workloads beside JAX, PyTorch, torch.compile and NumPy: all, or some, as in bench[mlp,cnn:batch=37]. See bench/README.md"
task bench: :compile do |_task, args|
  ruby File.expand_path("../bench/run.rb", __dir__), *args.extras, verbose: false
end
